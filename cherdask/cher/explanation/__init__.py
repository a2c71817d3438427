"""Why a feature is or is not a term of a drug. Nothing here loads the search, so that an answer is quick."""
