"""A local page to play with the models. It calls the library and holds no maths."""
