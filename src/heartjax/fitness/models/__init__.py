"""One object per model: what it supports, its kernel, its reference and its ties."""
