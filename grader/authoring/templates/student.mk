.PHONY: grade watch hint show submit update

ifneq ($(wildcard assignments/$(word 2,$(MAKECMDGOALS))/assignment.toml),)
$(error Write it as: make $(word 1,$(MAKECMDGOALS)) A=$(word 2,$(MAKECMDGOALS)))
endif

grade: $(READY)
	@$(GRADER) grade $(A) $(if $(Q),--question $(Q))

watch: $(READY)
	@$(GRADER) watch $(A)

hint: $(READY)
	@$(GRADER) hint $(A) $(Q)

show: $(READY)
	@$(GRADER) show $(A) $(Q)

submit: $(READY)
	@$(GRADER) submit $(A)

update: $(READY)
	@$(GRADER) update $(A)
