package io.github.clickhouselock.examples.reload;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/** Collects the events of the current scene from all workers, waits for them and prints them. */
final class Timeline {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final Instant began = Instant.now();
    private final List<Event> scene = new ArrayList<>();
    private final List<Event> unprinted = new ArrayList<>();

    synchronized void add(Event event) {
        scene.add(event);
        unprinted.add(event);
        notifyAll();
    }

    /** Waits until the scene has at least {@code count} such steps, and returns them in order of arrival. */
    synchronized List<Event> await(Step step, int count) throws InterruptedException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (events(Step.FAILED).isEmpty() && events(step).size() < count && deadline - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
        if (!events(Step.FAILED).isEmpty() || events(step).size() < count) {
            print();
            throw new IllegalStateException("Gave up waiting for " + count + " x " + step);
        }
        return events(step);
    }

    /** Returns the scene's events in order of time, and starts a new scene. */
    synchronized List<Event> endScene() {
        List<Event> events =
                scene.stream().sorted(Comparator.comparing(Event::at)).toList();
        scene.clear();
        unprinted.clear();
        return events;
    }

    synchronized void print() {
        unprinted.sort(Comparator.comparing(Event::at));
        unprinted.forEach(event -> line(event.at(), event.worker(), event.text()));
        unprinted.clear();
    }

    /** Prints a line of the demo's own, after the events that led to it. */
    synchronized void note(String subject, String text) {
        print();
        line(Instant.now(), subject, text);
    }

    private List<Event> events(Step step) {
        return scene.stream().filter(event -> event.step() == step).toList();
    }

    private void line(Instant at, String subject, String text) {
        System.out.printf(
                Locale.ROOT, "%7.2fs  %-8s  %s%n", Duration.between(began, at).toMillis() / 1000.0, subject, text);
    }
}
