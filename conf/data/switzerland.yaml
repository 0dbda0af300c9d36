name: switzerland
