from henad.store.files import CONFIRMATION


rule search:
    input:
        "work/{study}/{id}/done/frozen",
    output:
        "work/{study}/{id}/searched",
    log:
        "logs/{study}/{id}/search.log",
    benchmark:
        "logs/{study}/{id}/search.tsv"
    wildcard_constraints:
        id=layout.id_pattern(layout.IN_ROUNDS, spread=False, gpu=False),
    conda:
        HENAD_ENV
    threads: engine_threads
    resources:
        **CPU_JOB,
    params:
        henad=henad_program,
        folder=folder_path,
        flags=engine_flags,
        resumes=lambda wildcards, output: str(folder_of(wildcards).tables),
    shell:
        "{params.henad:q} workflow search {params.folder:q} -- --threads {threads} {params.flags:q}"
        " &> {log:q} && touch {output:q}"


use rule search as gpu_search with:
    wildcard_constraints:
        id=layout.id_pattern(layout.IN_ROUNDS, spread=False, gpu=True),
    resources:
        **GPU_JOB,


rule confirm:
    input:
        "work/{study}/{id}/searched",
    output:
        "work/{study}/{id}/confirmed",
    log:
        "logs/{study}/{id}/confirm.log",
    benchmark:
        "logs/{study}/{id}/confirm.tsv"
    wildcard_constraints:
        id=layout.id_pattern(layout.SEARCH, spread=False, gpu=False),
    conda:
        HENAD_ENV
    threads: engine_threads
    resources:
        **CPU_JOB,
    params:
        henad=henad_program,
        folder=folder_path,
        flags=gpu_flags,
        resumes=lambda wildcards, output: str(
            folder_of(wildcards).tables / CONFIRMATION
        ),
    shell:
        "{params.henad:q} workflow confirm {params.folder:q} -- --threads {threads} {params.flags:q}"
        " &> {log:q} && touch {output:q}"


use rule confirm as gpu_confirm with:
    wildcard_constraints:
        id=layout.id_pattern(layout.SEARCH, spread=False, gpu=True),
    resources:
        **GPU_JOB,
