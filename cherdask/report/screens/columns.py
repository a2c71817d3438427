"""Columns that the tables of drugs and features share."""

from cherdask.report.content import Column

DRUG = Column("drug", "Drug", "strong", link="drug")
FEATURE = Column("feature", "Feature", "strong", to="title", link="feature")
LAYER = Column("layer", "Layer", filter=True, quiet=True)
ACTS_IN = Column("acts_in", "Acts in")
DIRECTION = Column("direction", "Direction", "aside")
EFFECT = Column("effect", "Effect", "number")
SAMPLES = Column("samples", "Samples", "count")
CARRIERS = Column("carriers", "Carriers", "count")
FREQUENCY = Column("frequency", "Frequency", "percent")
Q_VALUE = Column("q_value", "q", "rough")
TERM_Q = Column("q_value", "q", "floored")
