gwo: {}
