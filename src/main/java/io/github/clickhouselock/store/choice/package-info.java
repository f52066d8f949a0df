/** Internal. The one choice of a cluster: a table's protocol and, under {@code queue}, the server that grants. */
@NullMarked
package io.github.clickhouselock.store.choice;

import org.jspecify.annotations.NullMarked;
