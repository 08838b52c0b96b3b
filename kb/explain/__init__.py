"""Why a record gets its decision, why not another, and what would change it.

`firing` reads off what the rules did. `reasons`, `counterfactuals` and `consultation` put questions to the
prover through an `inquiry`, unless `precedents` answer them. `grounds`, `receipts`, `evidence`, `working`,
`rivals` and `sentences` word the results for `explanation`.
"""
