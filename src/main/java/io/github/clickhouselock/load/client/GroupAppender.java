package io.github.clickhouselock.load.client;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.run.Body;
import io.github.clickhouselock.load.run.SharedAppends;
import io.github.clickhouselock.load.stage.GroupUploader;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.load.stage.Member;
import io.github.clickhouselock.store.StoreException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Appends bodies whose options are alike, and completes the outcome of each. */
final class GroupAppender implements SharedAppends.Appender<Member> {
    private final Attempts attempts;
    private final LoadOptions options;
    private final Map<Member, Append> appends = new LinkedHashMap<>();

    private GroupAppender(Attempts attempts, LoadOptions options) {
        this.attempts = attempts;
        this.options = options;
    }

    static void run(Attempts attempts, LoadOptions options, List<Append> appends) throws InterruptedException {
        GroupAppender appender = new GroupAppender(attempts, options);
        appends.forEach(append -> appender.appends.put(append.member(), append));
        try {
            new SharedAppends<>(appender, List.copyOf(appender.appends.keySet())).run();
        } finally {
            appends.forEach(append -> append.outcome()
                    .completeExceptionally(StoreException.unavailable(
                            "The load was cut short, and may or may not be in. Trying it again is safe")));
        }
    }

    @Override
    public boolean canFollow(List<Member> group, Member body) throws InterruptedException {
        return GroupUploader.canFollow(attempts.destination(options, null).graph(), group, body);
    }

    @Override
    public Map<Body, Boolean> share(List<Member> group) throws InterruptedException {
        return attempts.run(
                options,
                Body.idsOf(group),
                null,
                begun -> begun.load(group, (destination, load) -> new GroupUploader(destination, load, group))
                        .share(begun.first));
    }

    @Override
    public boolean load(Member body) throws InterruptedException {
        return !attempts.load(body.options(), List.of(body), null).isEmpty();
    }

    @Override
    public void ended(Member body, boolean skipped) {
        end(body).complete(skipped ? Optional.empty() : body.tally());
    }

    @Override
    public void failed(Member body, RuntimeException failure) {
        end(body).completeExceptionally(failure);
    }

    private CompletableFuture<Optional<Tally>> end(Member body) {
        body.dropPiece();
        return requireNonNull(appends.get(body)).outcome();
    }
}
