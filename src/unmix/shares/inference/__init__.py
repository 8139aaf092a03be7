"""From a likelihood and a prior to a posterior: quadrature for two groups, sampling for more."""
