"""What leaves Python: a model as one graph of arithmetic on a row, and that graph as SQL, ONNX, a scorer or a page."""
