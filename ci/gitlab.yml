# Copy this file into your repository, include it in .gitlab-ci.yml, and extend its jobs. It expects tracegate
# as a submodule in tools/tracegate.
#
#   include: {local: ci/tracegate.yml}
#   costs:
#     extends: .tracegate
#     variables: {TRACEGATE_ARGUMENTS: --kernel debian:6.12}
#
# To shard a run, extend .tracegate-shard with `parallel`, and .tracegate-merge for the verdict.
# To build nothing, set TRACEGATE_ARCHIVE to the relocatable archive's path, or to its URL together with
# TRACEGATE_ARCHIVE_SHA256.

.tracegate:
  image: debian:12
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    TRACEGATE_SOURCE: tools/tracegate
    TRACEGATE_COMMAND: run
    TRACEGATE_ARGUMENTS: --kernel debian:6.12
    TRACEGATE_OUT: tracegate-reports/$CI_JOB_ID
    TRACEGATE_CACHE: $CI_PROJECT_DIR/.cache/tracegate
    TRACEGATE_CACHE_SIZE: 2GiB
    CCACHE_DIR: $CI_PROJECT_DIR/.cache/ccache
  cache:
    key: tracegate-$CI_JOB_NAME_SLUG
    when: always
    paths: [.cache/tracegate, .cache/ccache]
  before_script:
    - TRACEGATE=$("$TRACEGATE_SOURCE/ci/get-tracegate" "${TMPDIR:-/tmp}")
  script:
    - eval "\"\${TRACEGATE:-\$TRACEGATE_SOURCE/build/tracegate}\" $TRACEGATE_COMMAND --out \"\$TRACEGATE_OUT\" $TRACEGATE_SHARD $TRACEGATE_ARGUMENTS"
  artifacts:
    when: always
    paths: [$TRACEGATE_OUT]
    reports:
      junit: $TRACEGATE_OUT/junit.xml

.tracegate-shard:
  extends: .tracegate
  variables:
    TRACEGATE_SHARD: --shard $CI_NODE_INDEX/$CI_NODE_TOTAL

.tracegate-merge:
  extends: .tracegate
  when: always
  variables:
    TRACEGATE_COMMAND: merge
    TRACEGATE_ARGUMENTS: tracegate-reports/*/result.json
    TRACEGATE_OUT: tracegate-merged
