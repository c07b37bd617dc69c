"""The page behind `bayestwin demo`. It calls the library and holds no maths."""
