name: cleveland
