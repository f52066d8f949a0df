package io.github.clickhouselock.faults;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import io.github.clickhouselock.faults.Hold.End;
import io.github.clickhouselock.store.keeper.Bucket;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.camel.Exchange;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.RouteBuilder;

/** The routes of a worker, and the exchanges that it keeps sending through them. */
final class Workload extends RouteBuilder {
    static final int LEASE_MILLIS = 2_000;
    static final String SEMAPHORE = "semaphore";
    static final String MIXED = "mixed";
    static final int PERMITS = 3;
    private static final int EXCHANGES_PER_LOCK = 2;
    /** Added to holds that admit others, so that they meet. */
    private static final int COMPANY_MILLIS = 200;

    private static final int WORK_STEPS = 4;

    private final List<Lock> locks;
    private final Journal journal;
    private final AtomicLong ids = new AtomicLong();
    private final AtomicInteger linger = new AtomicInteger();
    private final List<Thread> senders = new ArrayList<>();
    private volatile boolean stopping;

    /** One way of asking for a name. */
    record Lock(String name, int permits) {}

    Workload(List<Lock> locks, Journal journal) {
        this.locks = locks;
        this.journal = journal;
    }

    // Names from a few of keeper's buckets, so that they share writes and contend for revisions.
    static List<Lock> locks(Protocol protocol, int count) {
        List<String> names = IntStream.iterate(0, i -> i + 1)
                .mapToObj(i -> "n" + i)
                .filter(name -> Bucket.of("lock:" + name) < 2)
                .limit(count)
                .toList();
        List<Lock> locks =
                new ArrayList<>(names.stream().map(name -> new Lock(name, 1)).toList());
        if (protocol != Protocol.CLASSIC) {
            locks.set(0, new Lock(SEMAPHORE, PERMITS));
            locks.set(1, new Lock(MIXED, 1));
            locks.add(new Lock(MIXED, 0));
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
            var segment = from("direct:" + permits)
                    .policy(new ClickHouseLockPolicy(uri(permits)))
                    .process(this::enter);
            for (int i = 0; i < WORK_STEPS; i++) {
                segment.process(exchange -> {
                    Job job = exchange.getMessage().getBody(Job.class);
                    journal.step(job.id);
                    TimeUnit.MILLISECONDS.sleep(job.millis / WORK_STEPS);
                });
            }
            segment.process(exchange -> journal.step(exchange.getMessage().getBody(Job.class).id));
        }
    }

    void begin(ProducerTemplate template, long seed) {
        SplittableRandom seeds = new SplittableRandom(seed);
        for (Lock lock : locks) {
            for (int i = 0; i < EXCHANGES_PER_LOCK; i++) {
                SplittableRandom random = seeds.split();
                senders.add(new Thread(() -> {
                    while (!stopping) {
                        send(template, lock, random);
                    }
                }));
            }
        }
        senders.forEach(Thread::start);
    }

    /** Makes the next exclusive hold last this long. */
    void linger(int millis) {
        linger.set(millis);
    }

    void drain() throws InterruptedException {
        stopping = true;
        for (Thread sender : senders) {
            sender.join();
        }
    }

    private void enter(Exchange exchange) {
        Job job = exchange.getMessage().getBody(Job.class);
        Lock lock = job.lock;
        int ordered = lock.permits() == 1 ? linger.getAndSet(0) : 0;
        job.millis = Math.max(job.millis, ordered);
        job.entered = true;
        long token = exchange.getMessage().getHeader(ClickHouseLockHeaders.TOKEN, 0L, Long.class);
        journal.enter(job.id, lock.name(), lock.permits(), token, job.asked, ordered > 0);
    }

    private void send(ProducerTemplate template, Lock lock, SplittableRandom random) {
        Job job = new Job(lock, ids.incrementAndGet(), length(random) + (lock.permits() == 1 ? 0 : COMPANY_MILLIS));
        Exception failure = template.send("direct:" + lock.permits(), exchange -> {
                    exchange.getMessage().setHeader("name", lock.name());
                    exchange.getMessage().setBody(job);
                })
                .getException();
        boolean lost = failure instanceof LockLostException;
        if (job.entered) {
            journal.end(job.id, failure == null ? End.COMPLETED : lost ? End.LOST : End.FAILED);
        }
        boolean refused = failure instanceof LockTimeoutException || failure instanceof LockStoreException;
        if (failure != null && !lost && (job.entered || !refused)) {
            journal.error(job.id, failure);
        }
        if (failure != null) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(100));
        }
    }

    // Mostly brief, for many handovers; some long enough to be caught overlapping; a few across a renewal.
    private static int length(SplittableRandom random) {
        int draw = random.nextInt(100);
        return draw == 0 ? LEASE_MILLIS / 2 : draw < 10 ? 80 : 4;
    }

    private static final class Job {
        final Lock lock;
        final long id;
        final long asked = System.nanoTime();
        int millis;
        boolean entered;

        Job(Lock lock, long id, int millis) {
            this.lock = lock;
            this.id = id;
            this.millis = millis;
        }
    }
}
