"""The drill's work. Each app's module has `set_up`, the steps of a `wave`, and the `outcomes` that users would see."""
