name: heart_failure
