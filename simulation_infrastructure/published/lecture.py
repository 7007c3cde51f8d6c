"""The study of Morozov's lecture."""

from simulation_infrastructure.published.built_in import BuiltInStudy, shipped_study

STUDY = BuiltInStudy(
    "LR, SMOTE and ClassWeights as in Morozov's lecture", lambda _: shipped_study("lecture")
)
