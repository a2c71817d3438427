"""The reports of drug screens: fits, evaluations and replications."""
