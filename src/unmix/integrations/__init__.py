"""Estimators for scikit-learn pipelines and for QuaPy's evaluation protocols."""

from unmix.integrations.estimators import KernelClassifier, KernelDensity
from unmix.integrations.quantifier import Quantifier

__all__ = ["KernelClassifier", "KernelDensity", "Quantifier"]
