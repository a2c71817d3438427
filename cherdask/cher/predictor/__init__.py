"""The model that predicts new samples: how it is learnt, applied and checked."""
