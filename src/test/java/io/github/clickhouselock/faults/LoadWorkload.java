package io.github.clickhouselock.faults;

import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.faults.LoadEvent.Outcome;
import io.github.clickhouselock.load.LoadInDoubtException;
import java.util.List;
import java.util.Locale;
import org.apache.camel.Exchange;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.RouteBuilder;

/** A worker's load route, and the consumer that feeds it from the shared {@link Inbox}. */
final class LoadWorkload extends RouteBuilder {
    private static final String ROUTE = "direct:load";

    private final Inbox inbox;
    private final String table;
    private final Journal journal;

    LoadWorkload(Inbox inbox, String table, Journal journal) {
        this.table = table;
        this.inbox = inbox;
        this.journal = journal;
    }

    @Override
    public void configure() {
        errorHandler(noErrorHandler());
        from(ROUTE).to("clickhouse-lock:" + table + "?operation=load&loadId=${header.id}&format=CSVWithNames");
    }

    void begin(ProducerTemplate template, Senders senders) {
        senders.start(random -> {
            List<Integer> waiting = inbox.waiting();
            if (waiting.isEmpty() || !consume(template, waiting.get(random.nextInt(waiting.size())))) {
                Senders.pause(100);
            }
        });
    }

    /** False if the file stays, to be tried again. One that is in doubt is set aside for the operator. */
    private boolean consume(ProducerTemplate template, int file) {
        long began = System.nanoTime();
        Exchange result = template.send(ROUTE, exchange -> {
            exchange.getMessage().setHeader("id", file);
            exchange.getMessage().setBody(inbox.path(file));
        });
        Outcome outcome = outcome(result);
        journal.load(file, outcome, began);
        if (outcome != Outcome.FAILED) {
            inbox.remove(file);
        } else if (!(result.getException() instanceof LoadInDoubtException)
                && !Senders.isPromised(result.getException())) {
            journal.error(file, result.getException());
        }
        return outcome != Outcome.FAILED;
    }

    private static Outcome outcome(Exchange result) {
        if (result.getException() != null) {
            return result.getException() instanceof LoadInDoubtException doubt
                            && !LoadTarget.waitsForReplica(doubt.getMessage())
                    ? Outcome.IN_DOUBT
                    : Outcome.FAILED;
        }
        return Outcome.valueOf(result.getMessage()
                .getHeader(ClickHouseLockHeaders.LOAD_OUTCOME, String.class)
                .toUpperCase(Locale.ROOT));
    }
}
