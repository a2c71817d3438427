"""The usual models that CHER is compared with, and the scores of held-out predictions."""
