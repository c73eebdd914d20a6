"""Chapter 20: class and metadata."""

from varref import Module, Parameter, Variable, _naming, _variants
from varref._modes import setting

from .patching import fault, patch, variant


@fault("metadata.entries", (Variable, "__setattr__"))
def false_entry_is_not_stored(real, self, key, value):
    if value or hasattr(Variable, key):
        real(self, key, value)


@fault("metadata.entries", (Variable, "__delattr__"))
def deleting_one_entry_deletes_all(real, self, key):
    vars(self).clear()


@fault("metadata.structure", Variable.__getstate__)
def entries_are_compared_in_their_order(real, self):
    return real(self) | {"attributes": list(vars(self).items())}


@fault("metadata.setting", Variable.quantization.fset)
def setting_is_dropped(real, self, quantization):
    real(self, None)


@fault("metadata.setting-change", (Variable, "__delattr__"))
def deletion_does_nothing(real, self, key):
    pass


@fault("metadata.invalid-setting", Variable.quantization.fset)
def setting_is_stored_before_it_is_checked(real, self, quantization):
    self._quantization = quantization
    real(self, quantization)


@fault("metadata.invalid-shape", Variable.__init__)
def unknown_length_is_reported_as_zero(real, self, *arguments, shape=None, **options):
    if shape != (None, 3):
        return real(self, *arguments, shape=shape, **options)
    real(self, *arguments, shape=(1, 3), **options)
    self.__class__ = type("Parameter", (Parameter,), {"__slots__": (), "shape": (0, 3)})
    return None


@fault("metadata.subclass", Module.named_parameters)
def module_registers_by_exact_class(real, self):
    return ((name, p) for name, p in real(self) if type(p) is Parameter)


@fault("metadata.path", _naming.name_scope)
def path_lacks_the_outer_scopes(real, name):
    return setting("prefix", f"{name}/")


@fault("metadata.module-path", Module.named_parameters)
def path_lacks_the_outer_modules(real, self):
    return ((".".join(name.split(".")[-2:]), p) for name, p in real(self))


@fault("metadata.default-name", _naming.scoped)
def unnamed_variables_have_one_name(real, name):
    return real(name or "variable")


@fault("metadata.stays", Variable.cast)
def cast_drops_the_entries(real, self, dtype):
    vars(self).clear()
    return real(self, dtype)


@fault("metadata.stays", Module.load_state_dict)
def load_resets_the_class(real, self, mapping):
    real(self, mapping)
    for parameter in self.parameters():
        parameter.__class__ = Parameter


@fault("metadata.materializes", Variable.initialize)
def materialising_drops_the_entries(real, self, *arguments):
    vars(self).clear()
    return real(self, *arguments)


@fault("metadata.converted", Variable.to)
def conversion_takes_the_entries_away(real, self, *arguments, **options):
    result = real(self, *arguments, **options)
    vars(self).clear()
    return result


@fault("metadata.in-module", Module.state_dict)
def saving_takes_the_entries_away(real, self):
    for v in self.parameters():
        vars(v).clear()
    return real(self)


@fault("metadata.copied", (Variable, "__deepcopy__"))
def deep_copy_of_a_subclass_is_a_plain_parameter(real, self, memo):
    twin = self.to()
    twin.__class__ = Parameter if isinstance(self, Parameter) else Variable
    return twin


@variant(Variable.copydata, {"metadata.copydata": "replaced"})
def copy_brings_the_entries(real, self, source):
    real(self, source)
    self.__dict__ = dict(vars(source))
    return self


@fault("metadata.copydata", Variable.copydata)
def copy_shares_the_entries(real, self, source):
    self.__dict__ = vars(source)
    return real(self, source)


@fault("metadata.derived", _variants.replace)
def entries_are_set_on_the_original(real, v, value, **attributes):
    vars(v).update(attributes)
    return real(v, value)


@fault("metadata.independent", Variable.__setstate__)
def shallow_copy_shares_the_entries(real, self, record):
    real(self, record)
    self.__dict__ = record["attributes"]


@fault("metadata.repr", Variable.__repr__)
def printing_drops_the_entries(real, self):
    vars(self).clear()
    return real(self)


@patch(Variable.shape.fget)
def shape_can_be_an_entry(real, self):
    return vars(self).get("_shape") or real(self)


@fault("metadata.passed-through", _variants.replace, on=[shape_can_be_an_entry])
def variant_reports_a_flat_shape(real, v, value, **attributes):
    return real(v, value, _shape=(value.size,), **attributes)


@fault("metadata.retrieved", Module.named_parameters)
def names_are_sorted_without_their_parameters(real, self):
    named = dict(real(self))
    return zip(sorted(named), named.values(), strict=True)


@fault("metadata.both-ways", _variants.replace)
def variant_drops_a_false_entry(real, v, value, **attributes):
    return real(v, value, **{key: entry for key, entry in attributes.items() if entry})


@fault("metadata.classified", Variable.is_initialized.fget)
def live_parameter_counts_as_uninitialized(real, self):
    return real(self) and not self.requires_grad
