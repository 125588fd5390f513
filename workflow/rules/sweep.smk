# Snakemake deletes the outputs of a job that fails. So a rule declares only a marker, which its command writes last,
# and half-done tables stay for the next attempt.


rule freeze:
    output:
        "work/{study}/{id}/done/frozen",
    log:
        "logs/{study}/{id}/freeze.log",
    benchmark:
        "logs/{study}/{id}/freeze.tsv"
    wildcard_constraints:
        id=ANY_VERSION,
    retries: 0
    localrule: True
    conda:
        HENAD_ENV
    params:
        henad=henad_program,
        folder=folder_path,
        spec=live_spec,
    shell:
        "{params.henad:q} workflow freeze {params.folder:q} --spec {params.spec:q} &> {log:q} && touch {output:q}"


rule seed:
    input:
        "work/{study}/{id}/done/frozen",
    output:
        "work/{study}/{id}/done/seeded",
    log:
        "logs/{study}/{id}/seed.log",
    benchmark:
        "logs/{study}/{id}/seed.tsv"
    wildcard_constraints:
        id=layout.id_pattern(repeat=False),
    conda:
        HENAD_ENV
    resources:
        **TABLE_JOB,
    params:
        henad=henad_program,
        folder=folder_path,
        flags=seed_flags,
    shell:
        "{params.henad:q} workflow seed {params.folder:q} {params.flags:q} &> {log:q} && touch {output:q}"


# A repeat may compute a sample of the earlier runs again, so it needs what a shard needs.
use rule seed as check_and_seed with:
    wildcard_constraints:
        id=layout.id_pattern(gpu=False, repeat=True),
    threads: engine_threads
    resources:
        **{**CPU_JOB, **CHECK_SIZE},


use rule seed as gpu_check_and_seed with:
    wildcard_constraints:
        id=layout.id_pattern(gpu=True, repeat=True),
    threads: engine_threads
    resources:
        **{**GPU_JOB, **CHECK_SIZE},


rule shard:
    input:
        "work/{study}/{id}/done/seeded",
    output:
        "work/{study}/{id}/done/{shard,[0-9]+}",
    log:
        "logs/{study}/{id}/shard-{shard}.log",
    benchmark:
        "logs/{study}/{id}/shard-{shard}.tsv"
    wildcard_constraints:
        id=layout.id_pattern(layout.SHARDED, gpu=False),
    conda:
        HENAD_ENV
    threads: engine_threads
    resources:
        **CPU_JOB,
    params:
        henad=henad_program,
        folder=folder_path,
        flags=engine_flags,
        resumes=lambda wildcards, output: str(
            folder_of(wildcards).shards / wildcards.shard
        ),
    shell:
        "{params.henad:q} workflow shard {params.folder:q} {wildcards.shard} -- --threads {threads} {params.flags:q}"
        " &> {log:q} && touch {output:q}"


use rule shard as gpu_shard with:
    wildcard_constraints:
        id=layout.id_pattern(layout.SHARDED, gpu=True),
    resources:
        **GPU_JOB,


rule merge:
    input:
        shard_markers,
    output:
        "work/{study}/{id}/merged",
    log:
        "logs/{study}/{id}/merge.log",
    benchmark:
        "logs/{study}/{id}/merge.tsv"
    wildcard_constraints:
        id=ANY_VERSION,
    conda:
        HENAD_ENV
    resources:
        **TABLE_JOB,
    params:
        henad=henad_program,
        folder=folder_path,
    shell:
        "{params.henad:q} workflow merge {params.folder:q} &> {log:q} && touch {output:q}"
