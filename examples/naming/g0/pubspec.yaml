name: llamadart
environment:
  sdk: ^3.3.0
