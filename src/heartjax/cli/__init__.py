"""The `heartjax` command: the only place that knows about configs."""
