"""Logistic and multinomial regression of the hidden group on covariates.

`covariates` and `formula` make the model matrix. `response` turns any likelihood's scores into the
results of an imperfect test, `quasi` fits them given the test's confusion matrix, and `posterior`
integrates over that matrix. `variance` allows for the survey's design, and `shifts` for a marker
that changes with a covariate within a group. `model` joins these, and `results` shows them.
"""
