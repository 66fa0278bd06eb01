"""Every check, in the order in which a report lists them. Each is one module."""

from paritywatch.diagnosis.checks import historical, population

CHECKS = [module.CHECK for module in (population, historical)]
