"""What is true of `voxlane serve` is true of the cluster. Tests of its files and its one log are left out."""

from tests.services import test_access, test_jobs, test_resources

ONLY_FOR_SERVE = {
    "test_business_add_prints_a_key_that_a_running_server_accepts",
    "test_a_body_of_unknown_length_or_cut_off_leaves_nothing",
}

for module in (test_jobs, test_resources, test_access):
    for name, test in vars(module).items():
        uses_server = name.startswith("test_") and {"server", "business"} & set(test.__code__.co_varnames)
        if uses_server and name not in ONLY_FOR_SERVE:
            globals()[name] = test
del test
