random: {}
