include: "workflow/Snakefile"


rule default:
    default_target: True
    input:
        all_results,
