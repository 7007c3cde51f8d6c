"""The jobs other than running a study, such as solving for a design and saving a model."""
