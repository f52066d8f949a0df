package io.github.clickhouselock.faults;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import io.github.clickhouselock.faults.Hold.End;
import io.github.clickhouselock.store.keeper.Bucket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.camel.Exchange;
import org.apache.camel.Message;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.TypeConversionException;
import org.apache.camel.builder.RouteBuilder;

/** The lock routes of a worker, and the exchanges that it keeps sending through them. */
final class Workload extends RouteBuilder {
    static final int LEASE_MILLIS = 2_000;
    static final String SEMAPHORE = "semaphore";
    static final String MIXED = "mixed";
    static final int PERMITS = 3;
    private static final int EXCHANGES_PER_LOCK = 2;
    /** Added to holds that admit others, so that they meet. */
    private static final int COMPANY_MILLIS = 200;

    private static final int WORK_STEPS = 4;

    private static final String PAIR = "direct:pair";
    private static final String LINGERING = "direct:lingering";
    /** One exclusive hold in this many uses its guard, and one in this many takes a second name. */
    private static final int EXTRA_EVERY = 8;

    private final List<Lock> locks;
    private final List<String> urls;
    private final Journal journal;
    private final AtomicLong ids = new AtomicLong();
    private final AtomicInteger nextLength = new AtomicInteger();

    /** One way of asking for a name. One that lingers has a single sender, or its claims would always be handed off. */
    record Lock(String name, int permits, boolean lingers) {
        Lock(String name, int permits) {
            this(name, permits, false);
        }
    }

    Workload(List<Lock> locks, List<String> urls, Journal journal) {
        this.urls = urls;
        this.locks = locks;
        this.journal = journal;
    }

    // Names from a few of keeper's buckets, so that they share writes and contend for revisions.
    static List<Lock> locks(Protocol protocol, int count) {
        List<String> names = IntStream.iterate(0, i -> i + 1)
                .mapToObj(i -> "n" + i)
                .filter(name -> Bucket.of("lock:" + name) < 4)
                .limit(count)
                .toList();
        List<Lock> locks =
                new ArrayList<>(names.stream().map(name -> new Lock(name, 1)).toList());
        if (protocol != Protocol.CLASSIC) {
            locks.set(0, new Lock(SEMAPHORE, PERMITS));
            locks.set(1, new Lock(MIXED, 1));
            locks.add(new Lock(MIXED, 0));
            for (int i = 2; i < names.size(); i += 2) {
                locks.set(i, new Lock(names.get(i), 1, true));
            }
        }
        return locks;
    }

    private static String uri(int permits) {
        return "clickhouse-lock:lock?key=${header.name}"
                + (permits == 0 ? "&mode=shared" : permits > 1 ? "&permits=" + permits : "");
    }

    @Override
    public void configure() {
        errorHandler(noErrorHandler());
        for (int permits : locks.stream().map(Lock::permits).distinct().toList()) {
            route("direct:" + permits, uri(permits));
        }
        if (locks.stream().anyMatch(Lock::lingers)) {
            route(LINGERING, uri(1) + "&linger=50ms");
        }
        route(PAIR, "clickhouse-lock:lock?keys=${header.name}");
    }

    private void route(String from, String lock) {
        var segment = from(from).policy(new ClickHouseLockPolicy(lock)).process(this::enter);
        for (int i = 0; i < WORK_STEPS; i++) {
            segment.process(exchange -> TimeUnit.MILLISECONDS.sleep(step(exchange).millis / WORK_STEPS));
        }
        segment.process(this::useGuard).process(this::step);
    }

    void begin(ProducerTemplate template, Senders senders) {
        for (Lock lock : locks) {
            for (int i = 0; i < (lock.lingers() ? 1 : EXCHANGES_PER_LOCK); i++) {
                AtomicReference<String> lastClaim = new AtomicReference<>();
                senders.start(random -> {
                    Job job = job(lock, random);
                    send(template, job, lock.lingers() ? LINGERING : "direct:" + job.permits);
                    if (lock.lingers() && job.claim != null && job.claim.equals(lastClaim.getAndSet(job.claim))) {
                        journal.note(job.holds.get(0), Hold.Extra.LINGERING_CLAIM);
                    }
                });
            }
        }
    }

    /** Makes the next exclusive hold last this long. */
    void prolong(int millis) {
        nextLength.set(millis);
    }

    private void enter(Exchange exchange) {
        Message message = exchange.getMessage();
        Job job = message.getBody(Job.class);
        job.claim =
                message.getHeader(ClickHouseLockHeaders.ID, "", String.class).replaceFirst("\\..*", "");
        int ordered = job.permits == 1 ? nextLength.getAndSet(0) : 0;
        job.millis = Math.max(job.millis, ordered);
        Map<?, ?> tokens = message.getHeader(ClickHouseLockHeaders.TOKENS, Map.of(), Map.class);
        for (String name : job.names) {
            long id = ids.incrementAndGet();
            long token = tokens.get("lock:" + name) instanceof Long ofName
                    ? ofName
                    : message.getHeader(ClickHouseLockHeaders.TOKEN, 0L, Long.class);
            job.holds.add(id);
            journal.enter(id, name, job.permits, token, job.asked, ordered > 0);
        }
        if (job.names.size() > 1) {
            journal.note(job.holds.get(0), Hold.Extra.SECOND_NAME);
        }
    }

    private Job step(Exchange exchange) {
        Job job = exchange.getMessage().getBody(Job.class);
        job.holds.forEach(journal::step);
        return job;
    }

    // The release of such a hold goes through the fence. Classic has no guard.
    private void useGuard(Exchange exchange) {
        Job job = exchange.getMessage().getBody(Job.class);
        String guard = job.guarded ? exchange.getMessage().getHeader(ClickHouseLockHeaders.GUARD, String.class) : null;
        long id = job.holds.get(0);
        if (guard != null
                && PlainStatement.send(
                        urls.get((int) (id % urls.size())),
                        "SELECT count() FROM numbers(1) WHERE " + guard,
                        LEASE_MILLIS / 2)) {
            journal.note(id, Hold.Extra.GUARDED_STATEMENT);
        }
    }

    private Job job(Lock lock, SplittableRandom random) {
        if (lock.permits() != 1) {
            return new Job(List.of(lock.name()), lock.permits(), length(random) + COMPANY_MILLIS, false);
        }
        List<String> names = new ArrayList<>(List.of(lock.name()));
        if (random.nextInt(EXTRA_EVERY) == 0) {
            List<Lock> others = locks.stream()
                    .filter(other -> other.permits() == 1 && !other.equals(lock))
                    .toList();
            names.add(
                    random.nextInt(2), others.get(random.nextInt(others.size())).name());
        }
        return new Job(names, 1, length(random), random.nextInt(EXTRA_EVERY) == 0);
    }

    private void send(ProducerTemplate template, Job job, String route) {
        Exception failure = template.send(job.names.size() > 1 ? PAIR : route, exchange -> {
                    exchange.getMessage().setHeader("name", String.join(",", job.names));
                    exchange.getMessage().setBody(job);
                })
                .getException();
        boolean lost = failure instanceof LockLostException;
        job.holds.forEach(id -> journal.end(id, failure == null ? End.COMPLETED : lost ? End.LOST : End.FAILED));
        if (failure != null) {
            if (job.holds.isEmpty() ? !Senders.isPromised(failure) : !lost && !isOutageAtTheGuard(failure)) {
                journal.error(String.join(",", job.names), failure);
            }
            Senders.pause(100);
        }
    }

    // A client's first read of a guard asks the server for its grants, and Camel wraps what a header's value throws.
    private static boolean isOutageAtTheGuard(Exception failure) {
        return failure instanceof TypeConversionException
                && failure.getCause() instanceof LockStoreException store
                && store.isRetryable();
    }

    // Mostly brief, for many handovers; some long enough to be caught overlapping; a few across a renewal.
    private static int length(SplittableRandom random) {
        int draw = random.nextInt(100);
        return draw == 0 ? LEASE_MILLIS / 2 : draw < 10 ? 80 : 4;
    }

    private static final class Job {
        final List<String> names;
        final int permits;
        final boolean guarded;
        final long asked = System.nanoTime();
        /** The journal's id for each name, once the exchange has entered. */
        final List<Long> holds = new ArrayList<>();

        int millis;
        String claim;

        Job(List<String> names, int permits, int millis, boolean guarded) {
            this.names = names;
            this.permits = permits;
            this.millis = millis;
            this.guarded = guarded;
        }
    }
}
