"""Each block's test plan. Every file here has `PLANS`, a list of `bitflume.verif.coverage.plan.Plan`."""
