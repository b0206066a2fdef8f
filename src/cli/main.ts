console.log('belay');
