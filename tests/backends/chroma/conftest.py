from support.quick import no_certificates, only_our_processes  # noqa: F401  (fixtures)
