"""The Learn pages. This table is all that the main window loads of them until one is asked for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    title: str
    module: str
    """Under this package."""
    kind: str
    """The page's class."""


SUFFIX = ".mrflearn"
PAGES = {
    "temperature": Entry("Temperature and climbing", "temperature", "TemperaturePage"),
    "normalising": Entry("The normalising constant", "normalising", "NormalisingPage"),
    "inverse-cdf": Entry("Inverse-CDF sampling", "inverse_cdf", "InverseCdfPage"),
    "importance": Entry("Importance sampling", "importance", "ImportancePage"),
    "markov": Entry("Markov chains", "markov", "MarkovPage"),
    "gibbs": Entry("Gibbs and Metropolis", "gibbs", "GibbsPage"),
    "ising": Entry("The Ising transition", "ising", "IsingPage"),
    "graph": Entry("Fields on graphs", "graph.page", "GraphPage"),
}
"""By the `page` of each one's experiment, in the order of a course."""
