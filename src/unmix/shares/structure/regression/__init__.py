"""Logistic and multinomial regression of the hidden group on covariates.

`model` reads the call, and `covariates`, `formula` and `basis` make its model matrix. `response`
turns any likelihood's scores into the results of an imperfect test, `quasi` fits them given the
test's confusion matrix, and `posterior` integrates over that matrix. `variance` allows for the
survey's design, and `shifts` for a marker that changes with a covariate within a group. `fitted`
joins these. `averages` works out the `results` that `answers` offers, and `account` words them.
"""
