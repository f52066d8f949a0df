package io.github.clickhouselock.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.faults.CounterHistory.Increment;
import io.github.clickhouselock.faults.Hold.End;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Follows one {@link Journal} as it grows. */
final class JournalReader {
    private final Path file;
    private final int worker;
    private final Map<String, Hold> open = new HashMap<>();
    private final Set<String> prolonged = new HashSet<>();
    private final List<Hold> ended = new ArrayList<>();
    private final List<String> errors = new ArrayList<>();
    private final Map<String, Long> lastCompleted = new HashMap<>();
    private final List<Hold.Extra> extras = new ArrayList<>();
    private final List<MutationEvent> mutations = new ArrayList<>();
    private final List<Increment> attempted = new ArrayList<>();
    private final List<Increment> acknowledged = new ArrayList<>();
    private final List<KeyEvent> keyEvents = new ArrayList<>();
    private final List<LoadEvent> loads = new ArrayList<>();
    private long position;

    JournalReader(Path file, int worker) {
        this.file = file;
        this.worker = worker;
    }

    synchronized List<Hold> holds() {
        catchUp();
        return Stream.concat(ended.stream(), open.values().stream()).toList();
    }

    synchronized int acquisitions() {
        catchUp();
        return ended.size() + open.size();
    }

    synchronized List<String> errors() {
        catchUp();
        return List.copyOf(errors);
    }

    synchronized List<Hold.Extra> extras() {
        catchUp();
        return List.copyOf(extras);
    }

    synchronized List<MutationEvent> mutations() {
        catchUp();
        return List.copyOf(mutations);
    }

    synchronized List<Increment> attempted() {
        catchUp();
        return List.copyOf(attempted);
    }

    synchronized List<Increment> acknowledged() {
        catchUp();
        return List.copyOf(acknowledged);
    }

    synchronized List<KeyEvent> keyEvents() {
        catchUp();
        return List.copyOf(keyEvents);
    }

    synchronized List<LoadEvent> loads() {
        catchUp();
        return List.copyOf(loads);
    }

    synchronized boolean isProlonging() {
        catchUp();
        return !prolonged.isEmpty();
    }

    /** The names with a hold, or the files with a load, that began after this time and completed. */
    synchronized List<String> completedSince(long time) {
        catchUp();
        return lastCompleted.keySet().stream()
                .filter(name -> lastCompleted.get(name) > time)
                .toList();
    }

    synchronized void processKilled() {
        catchUp();
        List.copyOf(open.keySet()).forEach(id -> end(id, End.KILLED));
    }

    private void catchUp() {
        try (InputStream in = Files.newInputStream(file)) {
            in.skipNBytes(position);
            byte[] fresh = in.readAllBytes();
            int whole = fresh.length;
            while (whole > 0 && fresh[whole - 1] != '\n') {
                whole--;
            }
            position += whole;
            new String(fresh, 0, whole, UTF_8).lines().forEach(this::read);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void read(String line) {
        String[] field = line.split(" ", -1);
        String id = field[1];
        switch (field[0]) {
            case "enter" -> {
                List<Long> steps = new ArrayList<>(List.of(Long.parseLong(field[2])));
                int permits = Integer.parseInt(field[4]);
                long token = Long.parseLong(field[5]);
                open.put(id, new Hold(worker, field[3], permits, token, Long.parseLong(field[6]), steps, End.OPEN));
                if (Boolean.parseBoolean(field[7])) {
                    prolonged.add(id);
                }
            }
            case "step" -> open.get(id).steps().add(Long.parseLong(field[2]));
            case "end" -> end(id, End.valueOf(field[2]));
            case "extra" -> extras.add(Hold.Extra.valueOf(field[2]));
            case "mutation" ->
                mutations.add(new MutationEvent(
                        MutationEvent.Step.valueOf(id),
                        Long.parseLong(field[2]),
                        Long.parseLong(field[3]),
                        Long.parseLong(field[4])));
            case "incrementing" -> attempted.add(new Increment(worker, Long.parseLong(id), Long.parseLong(field[2])));
            case "incremented" -> acknowledged.add(new Increment(worker, Long.parseLong(id), Long.parseLong(field[2])));
            case "key" ->
                keyEvents.add(new KeyEvent(worker, id, KeyEvent.Step.valueOf(field[2]), Long.parseLong(field[3])));
            case "load" -> {
                LoadEvent load = new LoadEvent(Integer.parseInt(id), LoadEvent.Outcome.valueOf(field[2]));
                loads.add(load);
                if (load.isAcknowledged()) {
                    lastCompleted.merge(id, Long.parseLong(field[3]), Math::max);
                }
            }
            default -> errors.add(file.getFileName() + ": " + line);
        }
    }

    private void end(String id, End end) {
        Hold hold = open.remove(id);
        prolonged.remove(id);
        ended.add(new Hold(worker, hold.name(), hold.permits(), hold.token(), hold.asked(), hold.steps(), end));
        if (end == End.COMPLETED) {
            lastCompleted.merge(hold.name(), hold.entered(), Math::max);
        }
    }
}
