//! Transformers on candle: kernels, LoRA, BART, BERT, Llama and decoding.
