"""One encoder-decoder Transformer that serves every model family."""
