#!/usr/bin/env bash
# rekindle-slurm PROGRAM [ARGUMENT]...: the body of a Slurm batch script.
#
# Runs a Rekindle program with one worker for each task of the allocation. Before the time limit, or after a lost
# node, it requeues the job, which then resumes from its checkpoint. It exits 0 only if the program finished.
#
#   REKINDLE_MAX_REQUEUES  the maximum number of requeues (default 10)
#   REKINDLE_RUN_OPTIONS   additional options for rekindle-run and mpirun, split on spaces
set -uo pipefail

readonly CHECKPOINTED=75 LOST=76
readonly max_requeues=${REKINDLE_MAX_REQUEUES:-10} requeue_count=${SLURM_RESTART_COUNT:-0}

log_message() { echo "rekindle-slurm: $*" >&2; }

exit_with_error() {
  log_message "${*:2}"
  exit "$1"
}

# Prints Slurm's "2(x3),1" as the lines 2, 2, 2 and 1.
expand_counts() {
  local item repeats
  for item in ${1//,/ }; do
    repeats=1
    [[ $item =~ \(x([0-9]+)\) ]] && repeats=${BASH_REMATCH[1]}
    while ((repeats-- > 0)); do echo "${item%%(*}"; done
  done
}

# Sets `rank_count`, `slots` and the runtime options that the user has not set. Command-line options override these.
read_allocation() {
  local tasks cpus node threads='' cpus_per_task
  mapfile -t tasks < <(expand_counts "$SLURM_TASKS_PER_NODE")
  mapfile -t cpus < <(expand_counts "$SLURM_JOB_CPUS_PER_NODE")
  rank_count=1
  for node in "${!tasks[@]}"; do
    rank_count=$((rank_count + tasks[node]))
    cpus_per_task=$((cpus[node] > tasks[node] ? cpus[node] / tasks[node] : 1))
    [[ -n $threads ]] && ((threads <= cpus_per_task)) || threads=$cpus_per_task
  done
  export REKINDLE_THREADS=${REKINDLE_THREADS:-${SLURM_CPUS_PER_TASK:-$threads}}
  export REKINDLE_SCRATCH=${REKINDLE_SCRATCH:-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}

  # Rank 0 holds no data and is mostly idle, so it is an extra rank on the first node. mpirun maps ranks by this list.
  tasks[0]=$((tasks[0] + 1))
  slots=$(IFS=, && echo "${tasks[*]}")
}

get_job_field() { SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$SLURM_JOB_ID" --format "$1"; }

has_checkpoint() { compgen -G "$checkpoint_dir/*/round-*" >/dev/null; }

# shellcheck disable=SC2317,SC2329 # called by a trap
handle_time_warning() {
  log_message "the time limit is near: requesting a checkpoint"
  kill -USR1 "$supervisor_pid"
  local end_time
  end_time=$(get_job_field %e)
  [[ $end_time =~ ^[0-9]+$ ]] && termination_time=$((end_time - 10))
}

# Sets `status`. If the current iteration cannot finish by `termination_time`, an earlier checkpoint is used.
wait_for_job() {
  local is_timed_out=false
  while kill -0 "$supervisor_pid" 2>/dev/null; do
    if [[ -z $termination_time ]]; then
      wait "$supervisor_pid"
    elif (($(date +%s) >= termination_time)) && has_checkpoint; then
      is_timed_out=true
      termination_time=''
      kill -TERM "$supervisor_pid"
    else
      sleep 0.2
    fi
  done
  wait "$supervisor_pid"
  status=$?
  if $is_timed_out && ((status > 128)); then status=$CHECKPOINTED; fi
}

requeue_job() {
  # scontrol would also requeue a job that was just cancelled.
  [[ $(get_job_field %T) == RUNNING ]] || exit 1
  ((requeue_count < max_requeues)) ||
    exit_with_error 1 "$1, but the job was already requeued $requeue_count times (REKINDLE_MAX_REQUEUES)"
  log_message "$1: requeue $((requeue_count + 1)) of at most $max_requeues"
  scontrol requeue "$SLURM_JOB_ID" ||
    exit_with_error 1 "scontrol requeue failed; resubmit with --checkpoint-dir $checkpoint_dir"
  exit "$CHECKPOINTED"
}

[[ ${1:---help} != --help ]] || exit_with_error 2 "usage, in a batch script: exec rekindle-slurm PROGRAM [ARGUMENT]..."
[[ -n ${SLURM_JOB_ID:-} ]] || exit_with_error 2 "SLURM_JOB_ID is not set: submit the script with sbatch"
[[ $max_requeues =~ ^(0|[1-9][0-9]*)$ ]] ||
  exit_with_error 2 "invalid value '$max_requeues' for REKINDLE_MAX_REQUEUES: expected a non-negative integer"
# Slurm itself requeues a job whose node has failed, without a limit.
((requeue_count <= max_requeues)) ||
  exit_with_error 1 "the job was requeued $requeue_count times, more than REKINDLE_MAX_REQUEUES allows"
program=$(command -v "$1") || exit_with_error 2 "$1 is not on PATH"
shift

read_allocation
readonly job_dir=$PWD/rekindle-$SLURM_JOB_ID
mkdir -p "$job_dir" ||
  exit_with_error 2 "cannot create $job_dir: submit the job from a writable directory that all nodes share"
export REKINDLE_CHECKPOINT_DIR=${REKINDLE_CHECKPOINT_DIR:-$job_dir}
export REKINDLE_OUTPUT_JOURNAL=$job_dir/outputs
checkpoint_dir=$REKINDLE_CHECKPOINT_DIR previous_argument=''
for argument; do
  [[ $previous_argument == --checkpoint-dir ]] && checkpoint_dir=$argument
  [[ $argument == --checkpoint-dir=* ]] && checkpoint_dir=${argument#*=}
  previous_argument=$argument
done

read -ra run_options <<<"${REKINDLE_RUN_OPTIONS:-}"
log_message "job $SLURM_JOB_ID: 1 driver and $((rank_count - 1)) workers on $SLURM_JOB_NODELIST," \
  "checkpoints in $checkpoint_dir"
SLURM_TASKS_PER_NODE=$slots rekindle-run --give-up-status "$LOST" --state-dir "$job_dir" -n "$rank_count" \
  "${run_options[@]}" "$program" "$@" &
supervisor_pid=$! termination_time=''
trap handle_time_warning USR1
trap 'kill -TERM "$supervisor_pid" 2>/dev/null' TERM INT
wait_for_job

case $status in
  0) rm -rf "$job_dir" ;;
  "$CHECKPOINTED") requeue_job "stopped at a checkpoint" ;;
  "$LOST") requeue_job "the job cannot continue in this allocation" ;;
  *) compgen -G "$job_dir/*/round-*" >/dev/null || rm -rf "$job_dir" ;;
esac
exit "$status"
