name: hungarian
