# A study's version depends on the tables that it reads. Where a job writes one, the version is chosen after this.
checkpoint sources:
    input:
        lambda wildcards: files_awaited_by(wildcards.study),
    output:
        "work/{study}/sources-{round,[0-9]+}",
    log:
        "logs/{study}/sources-{round}/sources.log",
    benchmark:
        "logs/{study}/sources-{round}/sources.tsv"
    wildcard_constraints:
        study=CONFIGURED_STUDY,
    retries: 0
    localrule: True
    conda:
        HENAD_ENV
    params:
        henad=henad_program,
        spec=live_spec,
    shell:
        "{params.henad:q} workflow sources --spec {params.spec:q} &> {log:q} && touch {output:q}"
