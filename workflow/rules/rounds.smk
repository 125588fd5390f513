# A search, or a sweep with a precision, over several jobs. `advance` takes in the last round's runs and plans the next,
# and the shards compute it. No shard has the plan as an input, so the graph of jobs does not grow with the rounds.


rule advance:
    input:
        shards_of_round_before,
    output:
        "work/{study}/{id}/done/round-{round}.json",
    log:
        "logs/{study}/{id}/round-{round}.log",
    benchmark:
        "logs/{study}/{id}/round-{round}.tsv"
    wildcard_constraints:
        id=layout.id_pattern(layout.PRECISION, spread=True),
        round="[0-9]+",
    conda:
        HENAD_ENV
    resources:
        **TABLE_JOB,
    params:
        henad=henad_program,
        folder=folder_path,
        flags=gpu_flags,
    shell:
        "{params.henad:q} workflow advance {params.folder:q} {wildcards.round} -- --threads {threads} {params.flags:q}"
        " &> {log:q}"


# A search has many rounds, each of which adds little to its tables. So they are not kept waiting in a queue.
use rule advance as advance_search with:
    wildcard_constraints:
        id=layout.id_pattern(layout.SEARCHED, spread=True),
        round="[0-9]+",
    localrule: True


# A repeat may first compute a sample of the earlier runs again, so it needs what a shard needs.
use rule advance as check_and_advance with:
    wildcard_constraints:
        id=layout.id_pattern(layout.IN_ROUNDS, spread=True, gpu=False, repeat=True),
        round="0",
    threads: engine_threads
    resources:
        **{**CPU_JOB, **CHECK_SIZE},


use rule advance as gpu_check_and_advance with:
    wildcard_constraints:
        id=layout.id_pattern(layout.IN_ROUNDS, spread=True, gpu=True, repeat=True),
        round="0",
    threads: engine_threads
    resources:
        **{**GPU_JOB, **CHECK_SIZE},


ruleorder: check_and_advance > gpu_check_and_advance > advance > advance_search


# Apart from `advance`, since a rule that is derived from a checkpoint is none.
checkpoint planned_round:
    input:
        "work/{study}/{id}/done/round-{round}.json",
    output:
        "work/{study}/{id}/done/round-{round}.planned",
    log:
        "logs/{study}/{id}/round-{round}-planned.log",
    benchmark:
        "logs/{study}/{id}/round-{round}-planned.tsv"
    wildcard_constraints:
        id=layout.id_pattern(layout.IN_ROUNDS, spread=True),
        round="[0-9]+",
    localrule: True
    conda:
        HENAD_ENV
    shell:
        "touch {output:q}"


rule round_shard:
    input:
        "work/{study}/{id}/done/frozen",
    output:
        "work/{study}/{id}/done/round-{round,[0-9]+}.shard-{shard,[0-9]+}",
    log:
        "logs/{study}/{id}/round-{round}-shard-{shard}.log",
    benchmark:
        "logs/{study}/{id}/round-{round}-shard-{shard}.tsv"
    wildcard_constraints:
        id=layout.id_pattern(layout.IN_ROUNDS, spread=True, gpu=False),
    conda:
        HENAD_ENV
    threads: engine_threads
    resources:
        **CPU_JOB,
    params:
        henad=henad_program,
        folder=folder_path,
        flags=engine_flags,
        resumes=part_path,
    shell:
        "{params.henad:q} workflow round-shard {params.folder:q} {wildcards.round} {wildcards.shard}"
        " -- --threads {threads} {params.flags:q} &> {log:q} && touch {output:q}"


use rule round_shard as gpu_round_shard with:
    wildcard_constraints:
        id=layout.id_pattern(layout.IN_ROUNDS, spread=True, gpu=True),
    resources:
        **GPU_JOB,


rule end_rounds:
    input:
        after_last_round,
    output:
        "work/{study}/{id}/searched",
    log:
        "logs/{study}/{id}/end-rounds.log",
    benchmark:
        "logs/{study}/{id}/end-rounds.tsv"
    wildcard_constraints:
        id=layout.id_pattern(layout.IN_ROUNDS, spread=True),
    localrule: True
    conda:
        HENAD_ENV
    shell:
        "touch {output:q}"
