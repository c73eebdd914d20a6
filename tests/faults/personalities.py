"""Imaginary frameworks: varref with as many legal variants as can be combined.

Each is put through the whole suite, so there are few. Between them they have every variant.
"""

from . import ch01_lazy as lazy
from . import ch02_reinit as reinit
from . import ch03_empty as empty
from . import ch04_move as move
from . import ch04_write as write
from . import ch05_copydata as copydata
from . import ch06_flag as flag
from . import ch06_mode as mode
from . import ch06_values as values
from . import ch07_create as create
from . import ch08_deferred as deferred
from . import ch09_load as load
from . import ch10_clone as clone
from . import ch12_compile as compiled
from . import ch13_update as update
from . import ch14_value as value
from . import ch15_optimizer as optimizer
from . import ch16_module as module
from . import ch17_stateless as stateless
from . import ch18_abstract as abstract
from . import ch19_layout as layout
from . import ch20_metadata as metadata

PERSONALITIES = {
    # Shares what it can, and works in place.
    "thrifty": [
        lazy.array_initializer_runs_at_once,
        reinit.gradients_start_as_nan,
        empty.unplaced_means_the_host,
        write.write_reshapes,
        write.array_setter_keeps_the_array,
        write.assign_leaves_earlier_graphs,
        write.copydata_overwrites_the_storage,
        update.update_works_in_place,
        copydata.copy_of_nothing_runs_backwards,
        flag.variables_are_live_by_default,
        flag.frozen_variable_gets_its_gradient,
        flag.integers_store_whole_gradients,
        mode.detach_shares_the_storage,
        values.zeroing_makes_no_gradient,
        create.construction_keeps_the_array,
        deferred.evaluation_reads_its_inputs,
        clone.every_variable_is_true,
        load.open_slot_keeps_its_entry,
        load.parameter_keeps_its_entry,
        load.state_is_a_view_of_the_module,
        layout.gradient_keeps_its_order,
        clone.shallow_copy_is_the_variable_itself,
        module.own_variables_come_first,
        module.conversion_is_in_place,
        module.reset_estimates_the_mean_anew,
        abstract.initializers_always_run,
        optimizer.step_overwrites_the_storage,
        optimizer.step_does_not_look_at_the_flag,
        optimizer.state_holds_the_slots_themselves,
        stateless.write_reaches_the_given_array,
    ],
    # Converts what it is given, and prefers zeros to nothing.
    "obliging": [
        reinit.gradients_start_as_zeros,
        write.write_broadcasts,
        write.write_casts,
        write.write_zeroes_the_gradient,
        write.backward_notices_a_write,
        update.further_function_is_not_tried,
        move.conversion_zeroes_the_gradient,
        move.cast_drops_the_imaginary_part,
        copydata.copy_initialises_its_source,
        copydata.copy_is_recorded,
        flag.frozen_variable_has_a_zero_gradient,
        flag.integers_store_float_gradients,
        load.load_ignores_other_keys,
        load.first_entry_of_a_tie_wins,
        load.open_slot_casts_its_entry,
        layout.step_makes_the_parameter_row_major,
        clone.tied_parameter_is_listed_twice,
        clone.copy_has_a_zero_gradient,
        module.tie_is_listed_for_each_path,
        module.layer_has_a_further_statistic,
        module.conversion_keeps_the_statistic,
        abstract.load_passes_over_an_abstract_module,
        value.read_follows_the_mode,
        optimizer.missing_gradient_counts_as_zero,
        optimizer.step_that_overflows_is_skipped,
        stateless.given_array_is_cast,
        stateless.replacement_reaches_the_module,
    ],
    # Takes on what it is given, and drops what it had.
    "forgetful": [
        lazy.known_shape_is_filled_at_once,
        reinit.second_initialisation_does_nothing,
        write.write_adopts_the_shape,
        write.write_adopts_the_dtype,
        write.write_drops_the_gradient,
        write.rebind_gives_a_new_variable,
        update.update_adopts_the_dtype,
        update.frozen_source_adds_no_loss,
        update.load_goes_past_the_hooks,
        move.conversion_drops_the_gradient,
        move.to_leaves_the_attributes,
        copydata.copy_of_nothing_does_nothing,
        flag.frozen_variable_has_no_gradient,
        flag.integers_get_no_gradient,
        flag.freezing_drops_the_gradient,
        values.backward_clears_first,
        load.file_with_other_keys_is_skipped,
        layout.order_is_not_stored,
        layout.velocities_are_row_major,
        layout.new_order_drops_the_gradient,
        clone.copy_has_no_gradient,
        clone.variables_are_unhashable,
        module.variables_are_sorted_by_name,
        metadata.copy_brings_the_entries,
        optimizer.optimizer_takes_only_live_parameters,
        optimizer.load_keeps_the_rate,
        optimizer.slots_are_single_precision,
        compiled.tracer_forgets_other_attributes,
        stateless.replacement_is_not_reported,
    ],
    # Refuses wherever a clause lets it.
    "wary": [
        lazy.unknown_shape_is_refused,
        reinit.second_initialisation_is_refused,
        empty.namespace_needs_a_device,
        empty.move_needs_a_value,
        write.write_needs_a_shape,
        write.write_is_refused_while_a_graph_needs_the_value,
        move.to_is_differentiable,
        move.cast_leaves_integers,
        copydata.copy_needs_no_grad,
        copydata.copy_needs_a_full_destination_on_the_same_device,
        values.gradients_add_on_one_device_only,
        create.only_an_array_will_do,
        load.load_reports_what_it_leaves_out,
        load.load_replaces_the_parameters,
        load.tie_cannot_be_saved,
        load.checkpoint_is_never_overwritten,
        clone.in_place_arithmetic_is_refused,
        module.parameter_cannot_become_a_module,
        module.private_names_are_passed_over,
        module.unfreezing_only_undoes_freezing,
        module.frozen_module_lists_nothing_as_trainable,
        abstract.load_refuses_an_abstract_module,
        abstract.initializers_refuse_a_full_parameter,
        optimizer.step_needs_every_gradient,
        optimizer.frozen_parameter_must_have_no_gradient,
        optimizer.optimizer_knows_only_live_parameters,
        compiled.repeated_argument_is_refused,
        stateless.mapping_has_to_be_complete,
        stateless.replacement_is_refused,
    ],
}

# A framework may knowingly do any of this: each departs from a SHOULD, or from a MUST on a raw
# route. The last two need `assign` and `rebind` to be declared raw.
DISSENTER = [
    lazy.dtype_comes_from_the_array,
    lazy.early_write_is_not_remembered,
    lazy.shape_brings_the_default_dtype,
    reinit.reset_returns_to_the_host,
    empty.device_is_saved_with_the_array_only,
    move.needless_conversion_drops_the_gradient,
    move.module_moves_each_name_by_itself,
    values.first_gradient_is_not_copied,
    flag.result_keeps_its_operands,
    flag.refusal_needs_all_to_be_frozen,
    flag.gradient_is_cast_to_the_variable,
    mode.flag_propagates_in_any_mode,
    mode.mode_is_global,
    create.placeholder_is_live,
    deferred.unknown_attribute_is_asked_of_the_value,
    load.load_goes_key_by_key,
    load.check_reads_the_value,
    clone.trained_variable_cannot_be_copied,
    clone.attributes_are_left_out,
    clone.copying_materialises,
    write.rebind_leaves_the_gradient_behind,
    write.assign_overwrites_the_storage,
]
