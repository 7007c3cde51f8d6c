"""The tasks other than running a study, such as solving for a parameter and saving a model."""
