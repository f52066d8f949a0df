package io.github.clickhouselock.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadInDoubtException;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Slow;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A run seldom leaves a load in doubt, so the operator's part is shown here. */
@Slow
class LoadTargetTest {
    @Test
    void theOperatorPublishesOnlyTheKeptRowsThatAreMissing() throws Exception {
        try (Servers servers = new Servers(Protocol.QUEUE);
                LoadTarget target = new LoadTarget(servers);
                FaultProxy link = new FaultProxy(servers.all.get(0).url());
                LockClient client = LockClient.builder()
                        .serverUrl(link.url())
                        .database(servers.database)
                        .build();
                Loader loader = new Loader(client)) {
            link.rewrite(sql -> sql.replace("MOVE PARTITION", "MISLAY PARTITION"));
            LoadBody file = LoadBody.text("file,n\n7,0\n7,1\n").named("7.csv");
            assertThatThrownBy(
                            () -> loader.load(LoadRequest.into(LoadTarget.TABLE).withId("7"), file))
                    .isInstanceOf(LoadInDoubtException.class);
            // As after a crash within a move, this row is both kept and in the table. The view has seen it too.
            servers.query("INSERT INTO " + servers.database + "." + LoadTarget.TABLE + " VALUES (7, 0)");

            target.settle(target.inDoubt().get(0));

            assertThat(target.rows().values()).containsOnly(Map.of(7, List.of(0, 1)));
            assertThat(target.leftovers()).isEmpty();
        }
    }
}
