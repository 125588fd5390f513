# How a study is shown is no part of its version. The marker's name holds a hash of that.
rule label:
    input:
        tables_marker,
    output:
        "work/{study}/{id}/labelled-{choices,[0-9a-f]+}",
    log:
        "logs/{study}/{id}/labelled-{choices}/label.log",
    benchmark:
        "logs/{study}/{id}/labelled-{choices}/label.tsv"
    wildcard_constraints:
        id=ANY_VERSION,
    retries: 0
    localrule: True
    conda:
        HENAD_ENV
    params:
        henad=henad_program,
        folder=folder_path,
        choices=live_choices,
    shell:
        "{params.henad:q} workflow label {params.folder:q} --choices {params.choices:q} &> {log:q} && touch {output:q}"


rule summarize:
    input:
        labelled_tables,
    output:
        "work/{study}/{id}/summarized",
    log:
        "logs/{study}/{id}/summarize.log",
    benchmark:
        "logs/{study}/{id}/summarize.tsv"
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
        "{params.henad:q} summarize {params.folder:q}/tables --out {params.folder:q}/summary &> {log:q} && touch {output:q}"


rule render:
    input:
        labelled_tables,
    output:
        "work/{study}/{id}/report.html",
    log:
        "logs/{study}/{id}/render.log",
    benchmark:
        "logs/{study}/{id}/render.tsv"
    wildcard_constraints:
        id=ANY_VERSION,
    conda:
        HENAD_ENV
    resources:
        **TABLE_JOB,
    params:
        henad=henad_program,
        folder=folder_path,
        results=results_path,
    shell:
        "{params.henad:q} report {params.folder:q}/tables --out {output:q} --shown-as {params.results:q} &> {log:q}"


# The marker's name holds the version, so a stale one is noticed without Snakemake's records.
rule claim:
    input:
        "work/{study}/{id}/report.html",
        "work/{study}/{id}/summarized",
    output:
        "results/{study}/.henad-{id}",
    log:
        "logs/{study}/{id}/claim.log",
    benchmark:
        "logs/{study}/{id}/claim.tsv"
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
        "{params.henad:q} workflow claim {params.folder:q} --spec {params.spec:q} &> {log:q}"


rule show:
    input:
        claimed_version,
    output:
        "results/{study}/runs.csv",
        "results/{study}/series.csv",
        "results/{study}/manifest.json",
        report(
            "results/{study}/summary.csv",
            caption="../report/summary.rst",
            category="{study}",
        ),
        report(
            "results/{study}/report.html",
            caption="../report/report.rst",
            category="{study}",
        ),
    log:
        "logs/{study}/show.log",
    benchmark:
        "logs/{study}/show.tsv"
    wildcard_constraints:
        study=CONFIGURED_STUDY,
    retries: 0
    localrule: True
    conda:
        HENAD_ENV
    params:
        henad=henad_program,
        folder=current_path,
    shell:
        "{params.henad:q} workflow show {params.folder:q} &> {log:q}"
