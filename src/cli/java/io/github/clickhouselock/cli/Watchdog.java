package io.github.clickhouselock.cli;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Ends the job, on Linux, when this process cannot. If this process dies, the watchdog's input ends, and the job gets TERM
 * and then KILL. If it is suspended, it sets no new alarm, and the job gets KILL before the lease runs out.
 */
final class Watchdog implements AutoCloseable {
    private static final long CLOCK_NOISE = TimeUnit.MILLISECONDS.toNanos(20);

    // It finds the job as ProcessFamily does. An alarm reports the id of its sleep, which comes back as "armed" and is
    // killed when the next one does. So there is always an alarm, and no process is orphaned.
    private static final String SCRIPT = """
            mark=$1 grace=$2 folder=$3 known= alarm= patience=
            signal=1
            while [ $signal -le 64 ]; do
              command trap '' $signal
              signal=$((signal + 1))
            done
            trap - CHLD

            # Takes ID, or ID:START for a process that may have ended long ago. Fails unless it still runs.
            identify() {
              pid=${1%:*} start=${1#*:}
              [ -n "$pid" ] && read -r stat <"/proc/$pid/stat" || return
              set -- ${stat##*) }
              identity=$pid:${20}
              [ "$1${18}" != Z1 ] && { [ "$start" = "$pid" ] || [ "$start" = "${20}" ]; }
            }
            cancel() {
              identify "$1" && kill -s KILL $pid
            }
            add() {
              identify "$1" || return
              case "$pids " in *" $pid "*) return ;; esac
              pids="$pids $pid" known="$known $identity" parents="$parents|$pid"
            }
            add_where() {
              for file in $(grep -lE "$2" /proc/[0-9]*/"$1"); do
                file=${file#/proc/}
                add "${file%/*}"
              done
            }
            find_job() {
              earlier=$known known= pids= parents=
              for member in $earlier; do add "$member"; done
              add_where environ "$mark"
              while [ -n "$parents" ]; do
                pattern="^PPid:[[:space:]]+(${parents#?})\\$" parents=
                add_where status "$pattern"
              done
              [ -n "$pids" ]
            }
            kill_job() {
              rounds=200
              while [ $((rounds -= 1)) -gt 0 ] && { find_job || find_job; }; do
                kill -s KILL $pids
                sleep 0.05
              done
            }

            while read -r word value && [ "$word" != dismissed ]; do
              case $word in
                '') echo ;;
                known) known=$value ;;
                alarm) { sleep "$value" & echo $!; echo; wait $! && kill_job; } & ;;
                armed) cancel "$alarm"; identify "$value" && alarm=$identity ;;
              esac
            done
            if [ "$word" != dismissed ]; then
              sleep "$grace" &
              identify $! && patience=$identity
              find_job && kill -s TERM $pids
              while identify "$patience" && find_job; do sleep 0.05; done
              kill_job
              [ -n "$folder" ] && rm -rf -- "$folder"
            fi
            cancel "$patience"
            cancel "$alarm"
            wait
            """;

    private final HelperShell shell = new HelperShell();
    private final Duration grace;
    private long alarmAt = System.nanoTime();
    private List<ProcessHandle> known = List.of();

    /** Start it before the job, whose processes have {@code mark} in their environment. If this process dies, it also removes {@code folder}, unless that is empty text. */
    Watchdog(String mark, Duration grace, String folder) {
        this.grace = grace;
        if (ProcFiles.exist()) {
            shell.start(SCRIPT, List.of(mark, seconds(grace), folder), this::armed);
        }
    }

    /** Names the job's processes, for the sake of those that have dropped the mark. */
    void watch(List<ProcessHandle> members) {
        if (!members.equals(known)) {
            known = members;
            shell.tell(members.stream()
                    .map(member -> member.pid() + ":" + ProcFiles.startTime(member))
                    .collect(Collectors.joining(" ", "known ", "")));
            // An alarm knows only what was named before it was set.
            setAlarm();
        }
    }

    /** Moves the alarm, if the lease has been renewed, to when this process would itself send KILL. */
    void leaseEndsIn(Duration remaining) {
        long at = System.nanoTime() + remaining.plus(grace).toNanos();
        if (at - alarmAt > CLOCK_NOISE) {
            alarmAt = at;
            setAlarm();
        }
    }

    // Answered once the alarm is set, so that no alarm is unaccounted for when the next line arrives.
    private void setAlarm() {
        shell.ask("alarm " + seconds(Duration.ofNanos(Math.max(0, alarmAt - System.nanoTime()))));
    }

    private void armed(String sleep) {
        shell.tell("armed " + sleep);
    }

    private static String seconds(Duration duration) {
        return BigDecimal.valueOf(duration.toMillis(), 3).toPlainString();
    }

    /** Dismisses it, so that it leaves alone whatever still runs. */
    @Override
    public void close() {
        shell.ask("dismissed");
        shell.close();
    }
}
