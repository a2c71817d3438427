"""Each drug's model and the posterior of its terms: shortlists, the compiled search, priors and transfer."""
